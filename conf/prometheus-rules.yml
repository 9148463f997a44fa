# Alerts for ibherald's /metrics. Scrape every SM and ibheraldd of one
# fabric under one job name, and give each fabric its own, as prometheus.yml does.
# What any one engine has silenced gives no alert, whichever engine has its series.
groups:
  - name: ibherald
    rules:
      # One alert for a host, however many ports it has. A reboot goes from a
      # silent kernel to a lost link and back, so both count towards the wait.
      - alert: InfinibandHostDown
        expr: >-
          max by (job, host) ({__name__=~"ibherald_(port|host)_down"}
          unless on (job, guid) ibherald_silenced unless on (job, instance, host) ibherald_rail_down
          unless on (job, instance) ibherald_role{role="isolated"} == 1)
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.host }} has been off the fabric for 15 minutes"
          description: "Run: ibherald why {{ $labels.host }}"

      - alert: InfinibandRailDown
        expr: >-
          max by (job, host, device, ports, guid) (ibherald_rail_down unless on (job, guid) ibherald_silenced
          unless on (job, instance) ibherald_role{role="isolated"} == 1)
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.host }} has lost {{ $labels.device }} (1 of {{ $labels.ports }})"
          description: "Run: ibherald why {{ $labels.guid }}"

      # These name no instance, so that each fires once and outlasts a takeover.
      - alert: InfinibandSwitchDown
        expr: >-
          max by (job, switch, switch_guid) (ibherald_switch_down
          unless on (job, switch_guid, switch_port) ibherald_silenced
          unless on (job, instance) ibherald_role{role=~"starting|isolated"} == 1)
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "No path reaches the switch {{ $labels.switch }}"
          description: "Run: ibherald why {{ $labels.switch_guid }}"

      - alert: InfinibandLinkDown
        expr: >-
          max by (job, switch, switch_guid, switch_port, peer, peer_port) (ibherald_link_down
          unless on (job, switch_guid, switch_port) ibherald_silenced
          unless on (job, instance) ibherald_role{role=~"starting|isolated"} == 1)
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "The cable from {{ $labels.switch }} port {{ $labels.switch_port }} to {{ $labels.peer }} port {{ $labels.peer_port }} is down"
          description: "Run: ibherald why {{ $labels.switch_guid }}:{{ $labels.switch_port }}"

      - alert: InfinibandLinkFlapping
        expr: >-
          max by (job, switch, switch_guid, switch_port, peer, peer_port) (ibherald_link_flapping
          unless on (job, switch_guid, switch_port) ibherald_silenced
          unless on (job, instance) ibherald_role{role=~"starting|isolated"} == 1)
        labels: {severity: warning}
        annotations:
          summary: "The cable from {{ $labels.switch }} port {{ $labels.switch_port }} to {{ $labels.peer }} port {{ $labels.peer_port }} is flapping"
          description: "Run: ibherald why {{ $labels.switch_guid }}:{{ $labels.switch_port }}"

      - alert: InfinibandLinkErrors
        expr: >-
          max by (job, switch, switch_guid, switch_port, peer, peer_port) (ibherald_link_errors
          unless on (job, switch_guid, switch_port) ibherald_silenced
          unless on (job, instance) ibherald_role{role=~"starting|isolated"} == 1)
        labels: {severity: warning}
        annotations:
          summary: "The cable from {{ $labels.switch }} port {{ $labels.switch_port }} to {{ $labels.peer }} port {{ $labels.peer_port }} has errors"
          description: "Run: ibherald why {{ $labels.switch_guid }}:{{ $labels.switch_port }}"

      - alert: InfinibandLinkUnreliable
        expr: >-
          max by (job, switch, switch_guid, switch_port, peer, peer_port) (ibherald_link_unreliable
          unless on (job, switch_guid, switch_port) ibherald_silenced
          unless on (job, instance) ibherald_role{role=~"starting|isolated"} == 1)
        labels: {severity: warning}
        annotations:
          summary: "The cable from {{ $labels.switch }} port {{ $labels.switch_port }} to {{ $labels.peer }} port {{ $labels.peer_port }} keeps failing"
          description: "Run: ibherald why {{ $labels.switch_guid }}:{{ $labels.switch_port }}"

      - alert: InfinibandFinding
        expr: >-
          max by (job, type, severity, name, guid, port) (ibherald_finding
          unless on (job, instance) ibherald_role{role=~"starting|isolated"} == 1)
        for: 5m
        annotations:
          summary: "{{ $labels.name }} has the finding {{ $labels.type }}; run: ibherald check"

      # These two need /metrics/ports. They are slower than the findings, and only for tickets.
      - alert: InfinibandLinkAlwaysFull
        expr: >-
          max by (job, guid, port) (avg_over_time(ibherald_port_utilisation_ratio[1h])) > 0.9
          and on (job, guid, port) infiniband_switch_uplink_info{uplink_type="SW"}
        for: 6h
        labels: {severity: info}
        annotations:
          summary: "A cable between switches has been over 90% busy for 6 hours"
          description: "Run: ibherald why {{ $labels.guid }}:{{ $labels.port }}"

      - alert: InfinibandWaitCounterStuck
        expr: count by (job) (infiniband_switch_port_transmit_wait_total == 4294967295)
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "{{ $value }} ports have PortXmitWait at its maximum, so their congestion cannot be seen"
          description: "Clear it with perfquery -R"

      - alert: InfinibandLinkDegraded
        expr: >-
          max by (job, switch, switch_guid, switch_port, peer, peer_port) (ibherald_link_degraded
          unless on (job, switch_guid, switch_port) ibherald_silenced
          unless on (job, instance) ibherald_role{role=~"starting|isolated"} == 1)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The cable from {{ $labels.switch }} port {{ $labels.switch_port }} to {{ $labels.peer }} port {{ $labels.peer_port }} could be wider or faster"
          description: "Run: ibherald why {{ $labels.switch_guid }}:{{ $labels.switch_port }}"

      - alert: InfinibandLinkSaturated
        expr: >-
          max by (job, switch, switch_guid, switch_port, peer, peer_port) (ibherald_link_saturated
          unless on (job, switch_guid, switch_port) ibherald_silenced
          unless on (job, instance) ibherald_role{role=~"starting|isolated"} == 1)
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "The cable from {{ $labels.switch }} port {{ $labels.switch_port }} to {{ $labels.peer }} port {{ $labels.peer_port }} has an error counter at its maximum; clear it"
          description: "Run: ibherald why {{ $labels.switch_guid }}:{{ $labels.switch_port }}"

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

      # A server that is down or refuses the token would otherwise end all its alerts.
      # Its job must have "ibherald" in its name, or it must have answered in the last day.
      - alert: IbheraldNotScraped
        expr: up{job=~".*ibherald.*"} == 0 or (up == 0 and on (job, instance) last_over_time(ibherald_role[1d]))
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Prometheus cannot scrape {{ $labels.instance }}, so its alerts are blind"
          description: "See the target's error in Prometheus; with a token_file it needs the token."

      - alert: IbheraldUnhealthy
        expr: min by (job, instance) ({__name__=~"ibherald_(prober_up|journal_up|config_ok|subscriber_up)"}) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Run: ibherald status --server {{ $labels.instance }}"
