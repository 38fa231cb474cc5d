"""One offline HTML file with everything that is stored."""
