"""docweir's parsers with the layout and field names of Apache Tika, which both dialects use."""
