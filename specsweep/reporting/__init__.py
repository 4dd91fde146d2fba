"""One offline HTML file about a result folder, made from the registered tables and charts."""
