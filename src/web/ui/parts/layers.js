// Places a DAG's nodes from left to right, each after all its parents and near their mean height.

const MOST_ROWS = 24; // a taller layer is folded into several columns, or into a square if it is huge

/** @param {number} count @param {number[][]} edges @returns {{layers: number[][], parents: number[][]}} */
function layersOf(count, edges) {
  const lists = () => Array.from({ length: count }, () => /** @type {number[]} */ ([]));
  const [parents, children] = [lists(), lists()];
  for (const [parent, child] of edges) {
    parents[child].push(parent);
    children[parent].push(child);
  }
  const unplaced = parents.map((list) => list.length);
  const layers = [];
  let layer = [...unplaced.keys()].filter((node) => !unplaced[node]);
  while (layer.length) {
    layers.push(layer);
    layer = layer.flatMap((node) => children[node].filter((child) => --unplaced[child] === 0));
  }
  return { layers, parents };
}

/**
 * Row 0 is the middle. A node in a cycle, which no valid DAG has, gets no place.
 * @param {number} count @param {number[][]} edges
 */
export function arrange(count, edges) {
  const { layers, parents } = layersOf(count, edges);
  /** @type {Map<number, {column: number, row: number, layer: number}>} */
  const places = new Map();
  let [columns, rows] = [0, 0];
  layers.forEach((nodes, layer) => {
    const pull = (/** @type {number} */ node) =>
      parents[node].reduce((sum, parent) => sum + (places.get(parent)?.row ?? 0) / parents[node].length, 0);
    const ordered = nodes.map((node) => [pull(node), node]).sort((a, b) => a[0] - b[0] || a[1] - b[1]);
    const folds = Math.ceil(nodes.length / Math.max(MOST_ROWS, 2 * Math.sqrt(nodes.length)));
    const height = Math.ceil(nodes.length / folds);
    ordered.forEach(([, node], index) => {
      places.set(node, { column: columns + (index % folds), row: Math.floor(index / folds) - (height - 1) / 2, layer });
    });
    columns += folds;
    rows = Math.max(rows, height);
  });
  return { places, columns, rows };
}
