"""Who is near whom: the fish on one chart, sorted into strips, and the search for their neighbours."""
