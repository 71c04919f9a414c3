"""HTML and XML as jsoup 1.22 reads, selects and writes them."""
