#!/bin/sh
# look: prints the end of k3s's journal and, with follow, what comes after.
# Data: service, lines, follow.
. ./prelude.sh

if [ "$follow" = true ]; then set -- -f; else set --; fi
[ ! -x /sbin/openrc-run ] || exec tail -n "$lines" "$@" "/var/log/$service.log"
exec journalctl -qu "$service" --no-pager -o short-iso -n "$lines" "$@"
