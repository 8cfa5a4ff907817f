"""News articles: from CC-NEWS and imported files to one Parquet partition a day."""
