# The server with its demo models, and Prometheus watching it.
services:
  chaintag:
    build: ../..
    image: chaintag
    read_only: true
    cap_drop: [ALL]
    stop_grace_period: 25s
    ports:
      - 127.0.0.1:50051:50051
      - 127.0.0.1:8080:8080
    # For models of your own:
    # volumes:
    #   - ./models:/models:ro
  prometheus:
    image: prom/prometheus:v3.5.0
    depends_on: [chaintag]
    ports:
      - 127.0.0.1:9090:9090
    volumes:
      - ./prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./alerts.yml:/etc/prometheus/alerts.yml:ro
