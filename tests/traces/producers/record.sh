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

otlp_46=opentelemetry-exporter-otlp-proto-http==1.46.2,opentelemetry-sdk==1.46.2,openai==3.76.1
for name in pydantic-ai pydantic-ai-content-off; do
    play "pydantic-ai-slim[openai]==2.85.0,$otlp_46" route_pydantic_ai.py "route-$name"
done
for name in openai-agents openai-agents-content-off openai-agents-openinference; do
    play "openai-agents==0.30.0,openinference-instrumentation-openai-agents==2.6.0,$otlp_46" \
        route_openai_agents.py "route-$name"
done
play "strands-agents[openai]==1.70.0,$otlp" route_strands.py route-strands
play "smolagents==1.26.0,openinference-instrumentation-smolagents==0.1.43,$otlp_46" \
    route_smolagents.py route-smolagents
langchain=langchain==1.7.1,langchain-openai==1.8.11,openinference-instrumentation-langchain==0.1.90
play "$langchain,openinference-instrumentation-openai==0.1.81,$otlp_46" \
    route_langgraph.py route-langgraph
(
    logging=opentelemetry-instrumentation-openai-v2==2.4b0,opentelemetry-util-genai==0.4b0
    export OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=true
    play "$logging,httpx==0.29.0,$otlp_46" route_otel_logs.py route-otel-logs
    export OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=EVENT_ONLY
    export OTEL_SEMCONV_STABILITY_OPT_IN=gen_ai_latest_experimental
    play "$logging,httpx==0.29.0,$otlp_46" route_otel_logs.py route-otel-logs-latest
)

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
