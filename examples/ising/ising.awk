# The two-dimensional Ising model on a torus, by the Metropolis algorithm.

function sweep(    site, cost) {
    for (site = 0; site < sites; site++) {
        cost = spin[site] * (spin[left[site]] + spin[right[site]] + spin[above[site]] + spin[below[site]])
        if (cost <= 0 || rand() < chance[cost]) {
            spin[site] = -spin[site]
            total += 2 * spin[site]
        }
    }
}

BEGIN {
    side = 32
    total = sites = side * side
    srand(seed + 1)
    for (site = 0; site < sites; site++) {
        spin[site] = 1
        column = site % side
        left[site] = site - column + (column + side - 1) % side
        right[site] = site - column + (column + 1) % side
        above[site] = (site + sites - side) % sites
        below[site] = (site + side) % sites
    }
    chance[2] = exp(-4 / temperature)
    chance[4] = exp(-8 / temperature)

    for (step = 0; step < sweeps / 4; step++) # until the lattice has forgotten how it started
        sweep()
    for (step = 0; step < sweeps; step++) {
        sweep()
        sum += total < 0 ? -total : total
    }
    print temperature, sum / sweeps / sites

    # Every other row, since a character is twice as tall as it is wide. Spins against the majority are marked.
    for (site = 0; site < sites; site++)
        if (int(site / side) % 2 == 0)
            printf "%s%s", (spin[site] * total < 0 ? "#" : "."), (site % side == side - 1 ? "\n" : "") > picture
}
