# Every API process reports the installation's gauges, hence min and max.
groups:
  - name: planeyard
    rules:
      - alert: PlaneyardDown
        expr: absent(planeyard_database_up == 1)
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "No API process answers, or none can reach PostgreSQL."}
      - alert: PlaneyardRequestsFailing
        expr: sum(rate(planeyard_requests_total{status=~"5.."}[5m])) / sum(rate(planeyard_requests_total[5m])) > 0.05
        for: 5m
        labels: {severity: critical}
        annotations: {summary: Over 5% of requests fail. Read the API's log.}
      - alert: PlaneyardQueueStalled
        expr: max by (kind) (planeyard_queue_age_seconds{kind=~"tenant|datastore|webhook"}) > 300
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "Work of the kind {{ $labels.kind }} has waited for 5 minutes. Check the dispatcher, Redis and the workers."}
      - alert: PlaneyardCopiesWaiting
        expr: max by (kind) (planeyard_queue_age_seconds{kind=~"backup|transfer"}) > 3600
        labels: {severity: warning}
        annotations: {summary: "A {{ $labels.kind }} has waited for an hour. Raise PLANEYARD_MAX_COPIES."}
      - alert: PlaneyardClusterNotReady
        expr: max by (cluster) (planeyard_cluster_ready) == 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "The management cluster {{ $labels.cluster }} cannot be used. GET /clusters says why."}
      - alert: PlaneyardRolloutPaused
        expr: max(planeyard_rollouts{state="paused"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "A rollout is paused. GET /rollouts?state=paused says why."}
      - alert: PlaneyardDataStoreNotReady
        expr: max by (datastore) (planeyard_datastore_ready) == 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "The datastore {{ $labels.datastore }} cannot be used. Its Ready condition says why."}
      - alert: PlaneyardDataStoreNearlyFull
        expr: max by (datastore) (planeyard_datastore_used_bytes / planeyard_datastore_limit_bytes) > 0.7
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "The datastore {{ $labels.datastore }} has used 70% of its limit. Move or purge tenants, or raise the limit."}
      - alert: PlaneyardTenantsHeldBack
        expr: max(max_over_time(planeyard_tenants_held_back[5m])) > 0
        labels: {severity: warning}
        annotations: {summary: A tenant's writes have been refused to protect its datastore. The events name it.}
      - alert: PlaneyardBackupsOverdue
        expr: max(planeyard_backups_overdue) > 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $value }} tenant(s) have missed their scheduled backup. The condition BackedUp says why."}
      - alert: PlaneyardTenantsUnhealthy
        expr: max by (phase) (planeyard_tenants{phase=~"NotReady|Failed"}) > 0
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "{{ $value }} tenant(s) are {{ $labels.phase }}. The dashboard lists them."}
      - alert: PlaneyardOperationsStuck
        expr: max(planeyard_stuck_operations) > 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: Operations do not end. The dashboard lists them.}
      - alert: PlaneyardPassesFailing
        expr: sum(rate(planeyard_passes_total{outcome="failed"}[10m])) / sum(rate(planeyard_passes_total[10m])) > 0.5
        for: 15m
        labels: {severity: warning}
        annotations: {summary: Over half of the passes fail. The tenants' conditions say why.}
      - alert: PlaneyardSlowToReady
        expr: histogram_quantile(0.9, sum by (le) (rate(planeyard_time_to_ready_seconds_bucket[1h]))) > 60
        for: 15m
        labels: {severity: warning}
        annotations: {summary: One new tenant in ten takes over a minute. Look at image pulls and load balancers.}
      - alert: PlaneyardCertificateExpiring
        expr: min(planeyard_certificate_expiry_timestamp_seconds) - time() < 30 * 86400
        labels: {severity: warning}
        annotations: {summary: A tenant's certificate expires within 30 days. The dashboard names it.}
      - alert: PlaneyardWebhookFailing
        expr: max by (webhook) (planeyard_webhook_failing) == 1
        for: 30m
        labels: {severity: warning}
        annotations: {summary: "Deliveries to the webhook {{ $labels.webhook }} fail."}
