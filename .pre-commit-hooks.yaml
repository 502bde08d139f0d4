- id: esplan-validate
  name: esplan validate
  description: Check Elasticsearch search requests, with no cluster.
  entry: esplan validate
  language: python
  files: (\.es|\.console|\.search\.jsonc?|(^|/)(queries|requests)/.+\.jsonc?)$
  require_serial: true
