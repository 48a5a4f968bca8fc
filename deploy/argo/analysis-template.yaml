# A step of a canary that waits for Tiebreak's verdict. It needs Argo Rollouts 1.8 or later.
# docs/verdicts.md explains it.
apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata:
  name: tiebreak
spec:
  args:
    - name: experiment
    # The service itself. Some versions of Argo count any 200 that is not JSON as a success,
    # such as a proxy's sign-in page.
    - name: url
      value: http://tiebreak.tiebreak.svc:8000
    - name: token
      valueFrom:
        secretKeyRef:
          name: tiebreak
          key: token
  metrics:
    - name: verdict
      # There is no `count`: reaching one would pass the step on `hold`.
      interval: 1m
      successCondition: result == "promote"
      consecutiveSuccessLimit: 30
      failureCondition: result == "abort"
      failureLimit: 0
      # `hold` and `no-data` are inconclusive. This is the most that Argo counts, so they only wait.
      inconclusiveLimit: 2147483647
      # Argo tries again every 10 seconds, so it outlasts a restart and aborts after 5 minutes.
      consecutiveErrorLimit: 30
      provider:
        web:
          url: "{{args.url}}/v1/gate?experiment={{args.experiment}}&maxAgeSeconds=600"
          headers:
            - key: Authorization
              value: "Bearer {{args.token}}"
          timeoutSeconds: 30
          jsonPath: "{$.verdict}"
