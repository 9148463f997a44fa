# Prometheus for one fabric. Keep "ibherald" in the job's name, so that a
# server that has never been scraped raises IbheraldNotScraped too.
rule_files:
  - prometheus-rules.yml

scrape_configs:
  - job_name: ibherald
    scrape_interval: 15s
    # This file holds one token of the servers' token_file, and nothing else.
    # Leave these two lines out if the servers have no token_file.
    authorization:
      credentials_file: ibherald.token
    # With TLS:
    # scheme: https
    # tls_config: {ca_file: ibherald-ca.pem}
    static_configs:
      - targets: [sm1:7865, sm2:7865]

  # Each switch port's counters. One server is enough, and a sum over two would count twice.
  - job_name: infiniband
    metrics_path: /metrics/ports
    scrape_interval: 60s
    authorization:
      credentials_file: ibherald.token
    static_configs:
      - targets: [sm1:7865]
