# Build from the repository's root: docker build -f deploy/Dockerfile -t tiebreak .
# .ci/deploy reads this file and runs its commands, so keep to the forms used here.

FROM python:3.11-slim AS build
WORKDIR /src
COPY . .
RUN python3 -m venv /opt/tiebreak \
    && /opt/tiebreak/bin/pip install -c constraints.txt '.[mirror]'

FROM python:3.11-slim
RUN useradd --uid 10001 --home-dir /data tiebreak && install -d -o tiebreak /data
COPY --from=build /opt/tiebreak /opt/tiebreak
ENV PATH=/opt/tiebreak/bin:$PATH TIEBREAK_HOME=/data TIEBREAK_HOST=0.0.0.0 TIEBREAK_PORT=8000
USER 10001
VOLUME /data
EXPOSE 8000
# urllib would send this to HTTP_PROXY.
HEALTHCHECK --interval=15s --start-period=30s \
    CMD ["python3", "-c", "import http.client, os; web = http.client.HTTPConnection('127.0.0.1', int(os.environ['TIEBREAK_PORT'])); web.request('GET', '/readyz'); exit(web.getresponse().status != 200)"]
ENTRYPOINT ["tiebreak"]
CMD ["serve"]
