# Scrapes one Tiebreak on this machine. docs/monitoring.md has the rest.

rule_files:
  - rules.yml

scrape_configs:
  - job_name: tiebreak # the rules go by this name
    scrape_interval: 30s
    # Once the service has tokens: tiebreak token create prometheus --scope read > tiebreak.token
    # authorization:
    #   credentials_file: tiebreak.token
    static_configs:
      - targets: ["127.0.0.1:8000"] # every node, and not the proxy in front of them
