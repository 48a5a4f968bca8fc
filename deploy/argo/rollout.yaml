# An example. Each step is watched from start to end, since an analysis takes the place of a pause.
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata:
  name: router
spec:
  replicas: 10
  selector:
    matchLabels: {app: router}
  template:
    metadata:
      labels: {app: router}
    spec:
      containers:
        - name: router
          image: example.com/router:v2
          env:
            # The `experiment` of its routes. A name that is used again brings its old verdict along.
            - {name: EXPERIMENT, value: &experiment v2}
  strategy:
    canary:
      # Without `trafficRouting`, a weight is rounded to whole pods.
      steps:
        - setWeight: 1
        - analysis: &verdict
            templates: [{templateName: tiebreak}]
            args: [{name: experiment, value: *experiment}]
        - setWeight: 10
        - analysis: *verdict
        - setWeight: 50
        - analysis: *verdict
        - setWeight: 100
        - analysis: *verdict
