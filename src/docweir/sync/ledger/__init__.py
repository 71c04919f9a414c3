"""The durable account of items, records and documents, and of what the sink has confirmed."""
