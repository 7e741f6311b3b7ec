#!/bin/sh
rm -f "$LIGHT_DISK/active"
