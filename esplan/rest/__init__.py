"""Elasticsearch's REST API, over HTTP and in process."""
