completiondir = $(datadir)/bash-completion/completions
dist_completion_DATA = %D%/completion/ibherald
nobase_dist_doc_DATA += %D%/event.schema.json %D%/ibherald.conf %D%/grafana-dashboard.json \
	%D%/prometheus.yml %D%/prometheus-rules.yml
EXTRA_DIST += %D%/ibheraldd.service.in
