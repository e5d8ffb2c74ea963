# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Runs /lab/out/script with its output going to the host, leaves its status there, and powers off.
export INTEROP_PREFIX=/lab/prefix HOME=/root LANG=C.UTF-8
export PATH=/lab/bin:$INTEROP_PREFIX/bin:/usr/sbin:/usr/bin:/sbin:/bin
export PYTHONPATH=$INTEROP_SOURCE_DIR/tests/lab/guest:$INTEROP_SOURCE_DIR/tests/support
export PYTHONDONTWRITEBYTECODE=1 PYTHONUNBUFFERED=1
ulimit -l unlimited
cd "$INTEROP_SOURCE_DIR" || exit

for _ in {1..600}; do
    port=(/dev/vport*p1)
    [ ! -e "${port[0]}" ] || break
    sleep 0.1
done
# The port opens only once, and a pipe lets the script open /dev/stdout again.
exec 3> >(cat >"${port[0]}")
relay=$!
bash /lab/out/script >&3 2>&3 3>&- </dev/null
echo $? >/lab/out/status
exec 3>&-
# What the script left running may hold the pipe open.
for _ in {1..20}; do
    kill -0 "$relay" 2>/dev/null || break
    sleep 0.1
done
exec busybox reboot -f
