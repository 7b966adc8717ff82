#!/bin/sh
# Written by Railyard. Turns a job away between the agent's verdict and its drain. It only reads that verdict.
[ -e /run/railyard-health/refuse-jobs ] || exit 0
: >/run/railyard-health/prolog-refused
exit 1
