# Prometheus alert rules, for a scrape job named filprove.
groups:
  - name: filprove
    rules:
      - alert: FilproveDown
        expr: up{job="filprove"} == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer. Curio has no other way to prove"

      - alert: FilproveProverRestarted
        expr: increase(filprove_prover_restarts_total[30m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "The prover on {{ $labels.instance }} crashed or lost its GPUs, and was restarted. The log has the cause"

      # The start time also changes when systemd or a container restarts the whole daemon, which resets that counter.
      - alert: FilproveRestartsOften
        expr: changes(process_start_time_seconds{job="filprove"}[30m]) >= 3
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has restarted three times or more in 30 minutes. The log has the cause"

      - alert: FilproveUnable
        expr: filprove_readiness == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot prove. /healthz has the cause and the fix"

      - alert: FilproveCannotProvePoSt
        expr: filprove_cannot_prove{proof_kind=~"window_post|winning_post"} == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot prove {{ $labels.proof_kind }} any more. /healthz has the cause and the fix"

      - alert: FilproveDegraded
        expr: filprove_readiness == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has trouble with a GPU, a key or a miner. /healthz has the cause and the fix"

      - alert: FilproveMinerRefusesToken
        expr: filprove_miner_token_refused == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "The Lotus miner at {{ $labels.miner }} refuses the token of {{ $labels.instance }}, and so has none of its workers. Put a new token in lotus.api_info_file"

      - alert: FilprovePoStFailed
        expr: increase(cuzk_proofs_failed{proof_kind=~"window_post|winning_post"}[10m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "A {{ $labels.proof_kind }} failed on {{ $labels.instance }}. The status page has the cause"

      - alert: FilprovePoStUnread
        expr: increase(filprove_post_reads_failed_total[10m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} could not fetch the vanilla proofs of a PoSt for Lotus. The log has the cause"

      - alert: FilprovePoStReadsSlowly
        expr: filprove_oldest_post_read_seconds > 600
        labels: {severity: critical}
        annotations:
          summary: "A WindowPoSt on {{ $labels.instance }} has spent 10 of its 30 minutes reading sectors. Check the miner's storage hosts"

      - alert: FilproveSectorsSkipped
        expr: increase(filprove_sectors_skipped_total[30m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has reported bad sectors to Lotus. The log names them"

      - alert: FilproveWindowPoStLate
        expr: filprove_oldest_job_seconds{proof_kind="window_post"} > 600
        labels: {severity: critical}
        annotations:
          summary: "A WindowPoSt on {{ $labels.instance }} has taken 10 of its 30 minutes"

      - alert: FilproveWinningPoStSlow
        expr: >-
          increase(cuzk_proof_duration_seconds_count{proof_kind="winning_post"}[1h])
          > ignoring (le) increase(cuzk_proof_duration_seconds_bucket{proof_kind="winning_post", le=~"5|5.0"}[1h])
        labels: {severity: warning}
        annotations:
          summary: "A WinningPoSt on {{ $labels.instance }} took more than 5 of its 25 seconds"

      - alert: FilproveLaneRetired
        expr: filprove_lane_retired == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.lane }} on {{ $labels.instance }} has hung or failed its test, and is out of service"

      - alert: FilproveProofFailedItsCheck
        expr: increase(filprove_lane_failed_checks_total[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.lane }} on {{ $labels.instance }} made a wrong proof, which was not returned. Check the GPU and the key"

      - alert: FilproveSealingFails
        expr: increase(cuzk_proofs_failed{proof_kind=~"porep_c2|snap_update"}[30m]) >= 3
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.proof_kind }} jobs keep failing on {{ $labels.instance }}"

      - alert: FilproveQueueFull
        expr: increase(filprove_queue_refusals_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "A queue on {{ $labels.instance }} is full, so calls wait for room. Raise daemon.max_queue_size, or send fewer calls at once"

      - alert: FilproveStalled
        expr: >-
          cuzk_running_jobs + cuzk_queue_depth > 0
          and sum without (lane) (increase(filprove_lane_busy_seconds_total[10m])) == 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has had jobs for 10 minutes, and has finished no step"
