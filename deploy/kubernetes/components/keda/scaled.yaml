# A component and its plugin grow together, on the backlog of the component's queue.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: plugin-wordnet}
spec: {scaleTargetRef: {name: plugin-wordnet}, triggers: [{metadata: {stream: MILLPOND_PIPELINE, consumer: plugin_wordnet}}]}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: wordnet}
spec: {scaleTargetRef: {name: wordnet}, triggers: [{metadata: {stream: MILLPOND_PIPELINE, consumer: plugin_wordnet}}]}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: plugin-chrono}
spec: {scaleTargetRef: {name: plugin-chrono}, triggers: [{metadata: {stream: MILLPOND_PIPELINE, consumer: plugin_chrono}}]}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: chrono}
spec: {scaleTargetRef: {name: chrono}, triggers: [{metadata: {stream: MILLPOND_PIPELINE, consumer: plugin_chrono}}]}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: embed}
spec: {scaleTargetRef: {name: embed}, triggers: [{metadata: {stream: MILLPOND_PIPELINE, consumer: embed}}]}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: encoder}
spec: {scaleTargetRef: {name: encoder}, triggers: [{metadata: {stream: MILLPOND_PIPELINE, consumer: embed}}]}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: router}
spec: {scaleTargetRef: {name: router}, triggers: [{metadata: {stream: MILLPOND_CAPTURES, consumer: router}}]}
