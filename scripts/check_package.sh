#!/usr/bin/env bash
# Install a wheel, and then the committed tree by its git URL, each into a fresh environment, and run the demo there.
set -euo pipefail
checkout="$(cd "$(dirname "$0")/.." && pwd)"
work="$(mktemp -d)"
trap 'rm -rf "$work"' EXIT
cd "$work"
git clone --quiet "$checkout" source
python3 -m pip wheel --quiet --no-deps --wheel-dir dist ./source
for package in dist/*.whl "git+file://$checkout"; do
  python3 -m venv --clear env
  env/bin/python -m pip install --quiet --constraint "$checkout/constraints.txt" "$package"
  env/bin/climbcap demo --seconds 3
done
