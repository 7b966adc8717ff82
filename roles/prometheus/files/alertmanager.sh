#!/bin/bash
# Written by Railyard. Runs Alertmanager with no receiver's address in its log, since those are secrets.
# Older releases log the address of a webhook that fails, and all of them log its answer, which may repeat it.
exec /usr/bin/prometheus-alertmanager "$@" \
    2> >(exec sed -uE 's/(unexpected status code [0-9]+).*/\1"/; s#https?://[^ "]+#<address>#g' >&2)
