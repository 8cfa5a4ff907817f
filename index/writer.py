"""Write one partition's articles into a local Lucene index."""

import tempfile
from collections.abc import Iterator
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from autocast.common.schemas import INSTANT
from autocast.index.bags import count_terms
from autocast.index.handles import Handle, Routine, method, repeat, run
from autocast.index.jvm import java, java_path, lucene, open_directory

# The names under which Pyserini looks for an article's terms and its id.
CONTENTS, _ID = "contents", "id"

# Lies beside Lucene's files, with one row for each document number.
DOCUMENTS_FILE = "documents.parquet"
_DOCUMENTS = pa.schema(
    [("article_id", pa.string()), ("signature", pa.string()), ("crawled_at", INSTANT)]
)

# Segments are never merged. Their size bounds the memory of both indexing and scoring.
SEGMENT_ARTICLES = 32_768
_SEGMENT_MB = 256.0
_ROWS_READ_AT_ONCE = 256
_TEXT_BYTES_ANALYSED_AT_ONCE = 32 << 20
# The analyser's tokens have up to 255 characters, and a count follows.
_LONGEST_TOKEN = 1024


def write_index(partition: pq.ParquetFile, folder: Path) -> int:
    """Index every row in order, so that document numbers are row numbers. Returns the count."""
    documents = []
    with closing(_open_writer(folder)) as writer, tempfile.TemporaryDirectory() as scratch:
        for rows in _batches(partition):
            # A file is the quickest way to hand the JVM much text.
            ids_file, bags_file = Path(scratch, "ids"), Path(scratch, "bags")
            ids_file.write_text("\n".join(rows["article_id"].to_pylist()))
            signatures = []
            with bags_file.open("wb") as file:
                for bags in count_terms(rows["title"], rows["text"]):
                    file.write(bags.lines)
                    signatures.append(bags.signatures)
            _add_documents(writer, ids_file, bags_file, len(rows))
            columns = [rows["article_id"], pa.concat_arrays(signatures), rows["crawled_at"]]
            documents.append(pa.record_batch(columns, schema=_DOCUMENTS))
        writer.commit()
    table = pa.Table.from_batches(documents, _DOCUMENTS)
    pq.write_table(table, folder / DOCUMENTS_FILE, use_dictionary=False, store_schema=False)
    return len(table)


def _batches(partition: pq.ParquetFile) -> Iterator[pa.RecordBatch]:
    columns = ["article_id", "title", "text", "crawled_at"]
    waiting, size = [], 0
    for batch in partition.iter_batches(_ROWS_READ_AT_ONCE, columns=columns, use_threads=False):
        waiting.append(batch)
        size += batch.nbytes
        if size >= _TEXT_BYTES_ANALYSED_AT_ONCE:
            yield pa.concat_batches(waiting)
            waiting, size = [], 0
    if size:
        yield pa.concat_batches(waiting)


def _open_writer(folder: Path) -> Any:
    config = lucene("index.IndexWriterConfig")()
    config.setMaxBufferedDocs(SEGMENT_ARTICLES)
    config.setRAMBufferSizeMB(_SEGMENT_MB)
    config.setMergePolicy(lucene("index.NoMergePolicy").INSTANCE)
    config.setCommitOnClose(False)
    return lucene("index.IndexWriter")(open_directory(folder), config)


def _add_documents(writer: Any, ids_file: Path, bags_file: Path, count: int) -> None:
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
    read = java("java.nio.file.Files").newBufferedReader
    with closing(read(java_path(ids_file))) as ids, closing(read(java_path(bags_file))) as bags:
        run(_adding_loop(), count, ids, bags, identifier, sort_key, tokenizer, document, writer)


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
