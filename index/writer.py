"""Write one partition's articles into a local Lucene index."""

import tempfile
from collections.abc import Callable
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from autocast.index.bags import ARTICLES_AT_ONCE, count_terms
from autocast.index.handles import Handle, Routine, method, repeat, run
from autocast.index.jvm import java, java_path, lucene, open_directory

# The names under which Pyserini looks for an article's terms and its id.
CONTENTS, _ID = "contents", "id"

# Lies beside Lucene's files, with each document's `article_id`, `crawled_at` and `signature`.
DOCUMENTS_FILE = "documents.parquet"

# Segments are never merged. Their size bounds the memory of both indexing and scoring.
SEGMENT_ARTICLES = 32_768
_SEGMENT_MB = 256.0
# The analyser's tokens have up to 255 characters, and a count follows.
_LONGEST_TOKEN = 1024


def write_index(partition: pq.ParquetFile, folder: Path) -> int:
    """Index every row in order, so that document numbers are row numbers. Returns the count."""
    known = partition.read(["article_id", "crawled_at"], use_threads=False)
    articles = partition.iter_batches(
        ARTICLES_AT_ONCE, columns=["title", "text"], use_threads=False
    )
    signatures, done = [], 0
    with closing(_open_writer(folder)) as writer, tempfile.TemporaryDirectory() as scratch:
        add = _adder(writer, Path(scratch, "bags"))
        for bags in count_terms(articles):
            add(known["article_id"].slice(done, len(bags.signatures)).to_pylist(), bags.lines)
            signatures.append(bags.signatures)
            done += len(bags.signatures)
        writer.commit()
    documents = known.append_column("signature", pa.chunked_array(signatures, pa.string()))
    pq.write_table(documents, folder / DOCUMENTS_FILE, use_dictionary=False, store_schema=False)
    return done


def _open_writer(folder: Path) -> Any:
    config = lucene("index.IndexWriterConfig")()
    config.setMaxBufferedDocs(SEGMENT_ARTICLES)
    config.setRAMBufferSizeMB(_SEGMENT_MB)
    config.setMergePolicy(lucene("index.NoMergePolicy").INSTANCE)
    config.setCommitOnClose(False)
    return lucene("index.IndexWriter")(open_directory(folder), config)


def _adder(writer: Any, handover: Path) -> Callable[[list[str], pa.Buffer], None]:
    """A function that adds documents, given their ids and their bags' lines."""
    tokenizer = lucene("analysis.core.WhitespaceTokenizer")(_LONGEST_TOKEN)
    terms = lucene("analysis.miscellaneous.DelimitedTermFrequencyTokenFilter")(tokenizer)
    kind = lucene("document.FieldType")()
    kind.setIndexOptions(lucene("index.IndexOptions").DOCS_AND_FREQS)
    signature = (
        "(Ljava/lang/String;Lorg/apache/lucene/analysis/TokenStream;"
        "Lorg/apache/lucene/index/IndexableFieldType;)V"
    )
    identifier = lucene("document.StringField")(_ID, "", lucene("document.Field$Store").YES)
    # Pyserini breaks ties by this copy of the id.
    sort_key = lucene("document.BinaryDocValuesField")(_ID, lucene("util.BytesRef")())
    document = lucene("document.Document")()
    document.add(identifier)
    document.add(sort_key)
    document.add(lucene("document.Field")(CONTENTS, terms, kind, signature=signature))
    handover.touch()
    path = java_path(handover)

    def add(article_ids: list[str], lines: pa.Buffer) -> None:
        # A file is the quickest way to hand the JVM much text. Overwriting it reuses its pages.
        with handover.open("r+b") as file:
            file.write(lines)
            file.truncate()
        ids = java("java.io.BufferedReader")(java("java.io.StringReader")("\n".join(article_ids)))
        with closing(java("java.nio.file.Files").newBufferedReader(path)) as bags:
            parts = (identifier, sort_key, tokenizer, document, writer)
            run(_adding_loop(), len(article_ids), ids, bags, *parts)

    return add


@cache
def _adding_loop() -> Handle:
    """For each line of `ids` and of `bags`: refill the one document's fields, and add it."""
    string, lines = "java.lang.String", "java.io.BufferedReader"
    field, bytes_ref = "org.apache.lucene.document.Field", "org.apache.lucene.util.BytesRef"
    splitter, index = "org.apache.lucene.analysis.Tokenizer", "org.apache.lucene.index.IndexWriter"
    fields = "java.lang.Iterable"
    routine = Routine("java.lang.Integer", lines, lines, field, field, splitter, fields, index)
    count, ids, bags, identifier, sort_key, tokenizer, document, writer = routine.parameters
    call = routine.call
    read_line = method(lines, "readLine", returns=string)
    id_text = call(method(field, "stringValue", returns=string), identifier)
    id_bytes = call(method(bytes_ref, "new", "java.lang.CharSequence"), id_text)
    bag = call(method("java.io.StringReader", "new", string), call(read_line, bags))
    return repeat(
        count,
        call(method(field, "setStringValue", string), identifier, call(read_line, ids)),
        call(method(field, "setBytesValue", bytes_ref), sort_key, id_bytes),
        call(method(splitter, "setReader", "java.io.Reader"), tokenizer, bag),
        call(method(index, "addDocument", fields, returns="long"), writer, document),
    )
