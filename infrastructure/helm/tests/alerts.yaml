# For `promtool test rules`. A series has one value a minute.
rule_files: [../postern/files/alerts.yaml]

tests:
  - name: the gateway is down once its last replica is, and not during a restart
    interval: 1m
    input_series:
      - series: up{job="postern", instance="a"}
        values: 0x30
      - series: up{job="postern", instance="b"}
        values: 1x4 0 0 1x4 0x18
      - series: up{job="other"}
        values: 1x30
    alert_rule_test:
      - {alertname: PosternDown, eval_time: 4m, exp_alerts: []}
      - {alertname: PosternDown, eval_time: 6m, exp_alerts: []}
      - {alertname: PosternDown, eval_time: 14m, exp_alerts: []}
      - alertname: PosternDown
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "No Postern server answers Prometheus."}

  - name: the gateway is down when it has no target at all
    interval: 1m
    input_series:
      - series: up{job="other"}
        values: 1x10
    alert_rule_test:
      - alertname: PosternDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "No Postern server answers Prometheus."}

  - name: a replica that stays away is named
    interval: 1m
    input_series:
      - series: up{job="postern", instance="a"}
        values: 0x15
      - series: up{job="postern", instance="b"}
        values: 1x15
      - series: up{job="other", instance="c"}
        values: 0x15
    alert_rule_test:
      - {alertname: PosternReplicaDown, eval_time: 9m, exp_alerts: []}
      - alertname: PosternReplicaDown
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, job: postern, instance: a}
            exp_annotations: {summary: "a does not answer Prometheus."}

  - name: failed probes or refusals show that the database is away, but one of them does not
    interval: 1m
    input_series:
      - series: postern_http_requests_total{namespace="probed", route="/readyz", status="503"}
        values: 0x10 6+6x10
      - series: postern_overloads_total{namespace="called", limit="database"}
        values: 0x10 6+6x10
      - series: postern_overloads_total{namespace="once", limit="database"}
        values: 0 1x20
      - series: postern_overloads_total{namespace="busy", limit="files"}
        values: 0+6x20
      - series: postern_http_requests_total{namespace="well", route="/readyz", status="200"}
        values: 0+6x20
    alert_rule_test:
      - {alertname: PosternDatabaseUnreachable, eval_time: 4m, exp_alerts: []}
      - {alertname: PosternDatabaseUnreachable, eval_time: 10m, exp_alerts: []}
      - alertname: PosternDatabaseUnreachable
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical, namespace: probed}
            exp_annotations: {summary: "Postern's database does not answer."}
          - exp_labels: {severity: critical, namespace: called}
            exp_annotations: {summary: "Postern's database does not answer."}

  - name: 5xx count against what clients ask, apart from relayed statuses
    interval: 1m
    input_series:
      - series: postern_http_requests_total{namespace="ill", route="/mcp", status="200"}
        values: 0+90x20
      - series: postern_http_requests_total{namespace="ill", route="/mcp", status="500"}
        values: 0+10x20
      - series: postern_http_requests_total{namespace="ill", route="/healthz", status="200"}
        values: 0+900x20
      - series: postern_http_requests_total{namespace="well", route="/mcp", status="200"}
        values: 0+50x20
      - series: postern_http_requests_total{namespace="well", route="/mcp", status="401"}
        values: 0+46x20
      - series: postern_http_requests_total{namespace="well", route="/mcp", status="500"}
        values: 0+4x20
      - series: postern_http_requests_total{namespace="well", route="/c/{rest:.+}", status="502"}
        values: 0+50x20
    alert_rule_test:
      - {alertname: PosternServerErrors, eval_time: 9m, exp_alerts: []}
      - alertname: PosternServerErrors
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical, namespace: ill}
            exp_annotations: {summary: "10% of requests get a 5xx."}

  - name: lasting refusals name their limit, and a burst passes
    interval: 1m
    input_series:
      - series: postern_overloads_total{limit="bytes"}
        values: 0+3x20
      - series: postern_overloads_total{limit="passwords"}
        values: 0 50x20
      - series: postern_overloads_total{limit="files"}
        values: 0x20
      - series: postern_overloads_total{limit="database"}
        values: 0+3x20
    alert_rule_test:
      - {alertname: PosternOverloaded, eval_time: 5m, exp_alerts: []}
      - alertname: PosternOverloaded
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, limit: bytes}
            exp_annotations: {summary: "Postern refuses requests at its limit of bytes."}

  - name: open files are measured against each replica's own limit, if it has one
    interval: 1m
    input_series:
      - series: postern_open_files{instance="a"}
        values: 900x10
      - series: postern_open_files_limit{instance="a"}
        values: 1000x10
      - series: postern_open_files{instance="b"}
        values: 900x10
      - series: postern_open_files_limit{instance="b"}
        values: 1200x10
      - series: postern_open_files{instance="c"}
        values: 900x10
      - series: postern_open_files_limit{instance="c"}
        values: 0x10
    alert_rule_test:
      - {alertname: PosternOpenFilesHigh, eval_time: 4m, exp_alerts: []}
      - alertname: PosternOpenFilesHigh
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: "a has 90% of its files open."}

  - name: buffered bytes are measured against each replica's own limit, if it has one
    interval: 1m
    input_series:
      - series: postern_buffered_bytes{instance="a"}
        values: 900x10
      - series: postern_buffered_bytes_limit{instance="a"}
        values: 1000x10
      - series: postern_buffered_bytes{instance="b"}
        values: 900x10
      - series: postern_buffered_bytes_limit{instance="b"}
        values: 1200x10
      - series: postern_buffered_bytes{instance="c"}
        values: 900x10
      - series: postern_buffered_bytes_limit{instance="c"}
        values: 0x10
    alert_rule_test:
      - {alertname: PosternBufferedBytesHigh, eval_time: 4m, exp_alerts: []}
      - alertname: PosternBufferedBytesHigh
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: "a uses 90% of its buffers."}

  - name: an integration is down if it stays so on any replica
    interval: 1m
    input_series:
      - series: postern_integration_up{integration="wiki", instance="a"}
        values: 0x10
      - series: postern_integration_up{integration="wiki", instance="b"}
        values: 1x10
      - series: postern_integration_up{integration="chat", instance="a"}
        values: 1 0 0 1x7
    alert_rule_test:
      - {alertname: PosternIntegrationDown, eval_time: 2m, exp_alerts: []}
      - alertname: PosternIntegrationDown
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, integration: wiki}
            exp_annotations: {summary: "The integration wiki is down."}

  - name: calls without an answer count, unless the integration is known to be down
    interval: 1m
    input_series:
      - series: postern_integration_calls_total{integration="wiki", outcome="ok"}
        values: 0+7x20
      - series: postern_integration_calls_total{integration="wiki", outcome="unanswered"}
        values: 0+2x20
      - series: postern_integration_calls_total{integration="wiki", outcome="unavailable"}
        values: 0+1x20
      - series: postern_integration_calls_total{integration="chat", outcome="error"}
        values: 0+9x20
      - series: postern_integration_calls_total{integration="chat", outcome="unanswered"}
        values: 0+1x20
      - series: postern_integration_calls_total{integration="mail", outcome="unavailable"}
        values: 0+10x20
      - series: postern_integration_up{integration="mail"}
        values: 0x20
      - series: postern_integration_up{integration="wiki"}
        values: 1x20
    alert_rule_test:
      - {alertname: PosternIntegrationFailing, eval_time: 9m, exp_alerts: []}
      - alertname: PosternIntegrationFailing
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, integration: wiki}
            exp_annotations: {summary: "30% of calls to wiki get no answer."}
