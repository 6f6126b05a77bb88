# A whole configuration for Prometheus. To add rpcscope to one that you have, copy the rule file and the job.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - rpcscope-rules.yml

scrape_configs:
  # The alert RpcscopeDown expects this name.
  - job_name: rpcscope
    file_sd_configs:
      - files: [rpcscope-targets.yml]
