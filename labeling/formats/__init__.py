"""Import and export of terms, examples and documents, in CSV, TSV, XLSX, JSON and Senseval files."""
