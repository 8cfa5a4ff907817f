"""Write one partition's articles into a local Lucene index."""

from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from autocast.common.schemas import INSTANT
from autocast.index.jvm import english_analyzer, java_string, lucene, open_directory
from autocast.index.signatures import sign

# The names under which Pyserini looks for an article's words and its id.
CONTENTS, ID = "contents", "id"

# Lies beside Lucene's files, with one row for each document number.
DOCUMENTS_FILE = "documents.parquet"
DOCUMENTS = pa.schema(
    [("article_id", pa.string()), ("signature", pa.string()), ("crawled_at", INSTANT)]
)

_ARTICLES_AT_ONCE = 256
_BUFFER_MB = 512.0


def write_index(partition: pq.ParquetFile, folder: Path) -> int:
    """Index every row in order, so that document numbers are row numbers. Returns the count."""
    writer = _open_writer(folder)
    documents = []
    try:
        identifier = lucene("document.StringField")(ID, "", lucene("document.Field$Store").YES)
        # Pyserini breaks ties by this.
        sort_key = lucene("util.BytesRef")()
        contents = _contents_field()
        document = lucene("document.Document")()
        document.add(identifier)
        document.add(lucene("document.BinaryDocValuesField")(ID, sort_key))
        document.add(contents)
        sorter = document.getFields().get(1)
        columns = ["article_id", "title", "text", "crawled_at"]
        for rows in partition.iter_batches(_ARTICLES_AT_ONCE, columns=columns, use_threads=False):
            titles, texts = _utf8(rows["title"]), _utf8(rows["text"])
            for article_id, title, text in zip(_utf8(rows[0]), titles, texts, strict=True):
                identifier.setStringValue(article_id.decode())
                sorter.setBytesValue(article_id)
                contents.setStringValue(java_string(b"%b\n%b" % (title, text)))
                writer.addDocument(document)
            columns_kept = [rows["article_id"], sign(texts), rows["crawled_at"]]
            documents.append(pa.record_batch(columns_kept, schema=DOCUMENTS))
        writer.forceMerge(1)
        writer.commit()
    finally:
        writer.close()
    table = pa.Table.from_batches(documents, DOCUMENTS)
    pq.write_table(table, folder / DOCUMENTS_FILE, use_dictionary=False)
    return int(table.num_rows)


def _utf8(texts: pa.Array) -> list[bytes]:
    return list(pc.fill_null(texts, "").cast(pa.binary()).to_pylist())


def _open_writer(folder: Path) -> Any:
    config = lucene("index.IndexWriterConfig")(english_analyzer())
    config.setRAMBufferSizeMB(_BUFFER_MB)
    config.setCommitOnClose(False)
    # Unlike the default, this policy merges only neighbours, and so keeps documents in order.
    config.setMergePolicy(lucene("index.LogByteSizeMergePolicy")())
    config.setMergeScheduler(lucene("index.SerialMergeScheduler")())
    return lucene("index.IndexWriter")(open_directory(folder), config)


def _contents_field() -> Any:
    kind = lucene("document.FieldType")()
    kind.setIndexOptions(lucene("index.IndexOptions").DOCS_AND_FREQS)
    signature = (
        "(Ljava/lang/String;Ljava/lang/CharSequence;Lorg/apache/lucene/index/IndexableFieldType;)V"
    )
    return lucene("document.Field")(CONTENTS, "", kind, signature=signature)
