# Alerts for ibherald's /metrics. Scrape every SM and ibheraldd of one
# fabric under one job name, and give each fabric its own.
groups:
  - name: ibherald
    rules:
      # One alert for a host, however many ports it has. A reboot goes from a
      # silent kernel to a lost link and back, so both count towards the wait.
      - alert: InfinibandHostDown
        expr: max by (job, host) ({__name__=~"ibherald_(port|host)_down"})
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.host }} has been off the fabric for 15 minutes"
          description: "Run: ibherald why {{ $labels.host }}"

      # These two name no instance, so that each fires once and outlasts a takeover.
      - alert: InfinibandSwitchDown
        expr: max by (job) (ibherald_switches_down unless on (job, instance) ibherald_role{role=~"starting|isolated"} == 1) > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "No path reaches {{ $value }} switches"

      - alert: InfinibandLinkFlapping
        expr: max by (job) (ibherald_links_flapping unless on (job, instance) ibherald_role{role=~"starting|isolated"} == 1) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} cables are flapping"

      - alert: IbheraldViewLost
        expr: ibherald_view_lost == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} holds ports or hosts as unknown"

      # A takeover needs about a minute. The second half covers a fabric whose
      # servers are all out of reach, for a day.
      - alert: InfinibandNoMaster
        expr: >-
          (sum by (job) (ibherald_role{role="master"}) == 0 unless on (job) ibherald_master_answers == 1)
          or (count by (job) (last_over_time(ibherald_role[1d])) unless count by (job) (ibherald_role))
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.job }} has no master subnet manager"

      - alert: InfinibandTwoMasters
        expr: sum by (job) (ibherald_role{role="master"}) > 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.job }} has {{ $value }} masters: the fabric may be split"

      - alert: IbheraldUnhealthy
        expr: min by (job, instance) ({__name__=~"ibherald_(prober_up|journal_up|config_ok|subscriber_up)"}) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Run: ibherald status --server {{ $labels.instance }}"
