#!/bin/sh
# Plots the sweep's results beside the exact solution for an infinite lattice, and shows two of the lattices.
set -e
cat ./*.out | awk '
    BEGIN { print "Temperature  Magnetisation  Exact" }
    {
        sinh = (exp(2 / $1) - exp(-2 / $1)) / 2
        exact = sinh > 1 ? (1 - sinh ^ -4) ^ (1 / 8) : 0
        bar = sprintf("%" int($2 * 40 + 1) "s", "")
        gsub(/ /, "#", bar)
        printf "%11.2f  %13.3f  %5.3f  %s\n", $1, $2, exact, bar
    }
    END { printf "\nOrder is lost near %.3f, as Onsager proved in 1944.\n\n", 2 / log(1 + sqrt(2)) }'
printf '%-32s    %s\n' 'At 2.10: one magnet' 'At 2.50: domains that cancel out'
paste -d ' ' 2.10.lattice /dev/null /dev/null /dev/null 2.50.lattice
