"""The names of the built-in components. Each is imported only when a config names it."""

BUILT_IN: dict[str, dict[str, str]] = {
    "source": {
        "changes": "docweir.sources.changes:Changes",
        "files": "docweir.sources.files:Files",
    },
    "handler": {
        "csv": "docweir.handlers.csv:CsvHandler",
        "json": "docweir.handlers.json:JsonHandler",
        "jsonl": "docweir.handlers.jsonl:JsonLinesHandler",
    },
    "parser": {
        "docx": "docweir.parsers.docx:DocxParser",
        "html": "docweir.parsers.html:HtmlParser",
        "markdown": "docweir.parsers.markdown:MarkdownParser",
        "pdf": "docweir.parsers.pdf:PdfParser",
        "pptx": "docweir.parsers.pptx:PptxParser",
        "text": "docweir.parsers.text:TextParser",
        "xlsx": "docweir.parsers.xlsx:XlsxParser",
        "xml": "docweir.parsers.xml:XmlParser",
    },
    "fetcher": {},
    "stage": {
        "chunk": "docweir.stages.chunk:Chunk",
        "copy": "docweir.stages.fields:Copy",
        "drop": "docweir.stages.flow:Drop",
        "emit_children": "docweir.stages.flow:EmitChildren",
        "parse": "docweir.stages.parse:Parse",
        "print": "docweir.stages.print:Print",
        "rename": "docweir.stages.fields:Rename",
        "set": "docweir.stages.fields:Set",
        "skip": "docweir.stages.flow:Skip",
        "tombstone": "docweir.stages.flow:Tombstone",
        "unset": "docweir.stages.fields:Unset",
    },
    "sink": {
        "embedded": "docweir.sinks.embedded:Embedded",
        "jsonl": "docweir.sinks.jsonl:JsonLines",
    },
}
