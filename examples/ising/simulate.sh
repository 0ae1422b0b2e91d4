#!/bin/sh
# simulate.sh TEMPERATURE SWEEPS SEED: prints the mean magnetisation, and draws the lattice in TEMPERATURE.lattice.
exec awk -v temperature="$1" -v sweeps="$2" -v seed="$3" -v picture="$1.lattice" -f ising.awk
