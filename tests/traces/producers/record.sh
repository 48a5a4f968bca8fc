#!/bin/sh
# Writes the *.json.gz files here again. Needs uv and npm, and installs nothing in the project.
set -eu
cd "$(dirname "$0")"
here=$PWD

play() { uv run --quiet --no-project --with "$1" python -B "$2" "$3"; }
otlp=opentelemetry-exporter-otlp-proto-http==1.45.2

play "traceloop-sdk==0.62.4,openai==3.76.1,httpx==0.29.0" run_openllmetry.py openllmetry-0.62
play "traceloop-sdk==0.40.14,openai==1.109.1,httpx==0.29.0" run_openllmetry.py openllmetry-0.40
play "mlflow-tracing==3.18.2,openai==3.76.1,sqlparse==0.6.1,pyyaml==6.0.5,$otlp" run_mlflow.py mlflow

adk="google-adk==2.17.1,$otlp"
(export OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=SPAN_ONLY; play "$adk" run_adk.py adk)
export ADK_TELEMETRY_SCHEMA_VERSION_OPT_IN=1
play "$adk" run_adk.py adk-legacy
export ADK_CAPTURE_MESSAGE_CONTENT_IN_SPANS=false
play "$adk" run_adk.py adk-legacy-content-off

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cp package.json script.json vercel.mjs "$scratch"
cd "$scratch"
npm install --silent --legacy-peer-deps
for version in 4 5 6 7 7-legacy; do node vercel.mjs "$version"; done
cp ./*.json.gz "$here"
