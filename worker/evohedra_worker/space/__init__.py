"""The geometry of a problem: which points are allowed, and how to draw and move them.

Fix every discrete variable, and fix which amounts are non-zero. Only linear constraints then
remain, so the allowed points form a convex polyhedron. A space is the union of its polyhedra, of
which there can be millions. They are therefore built when they are needed, and never listed.

- `compilation` turns a problem into arrays and `rules`, and `layout` makes a `Space` of those.
- `points` turns the user's points into rows, and `keys` tells those apart.
- `validator` says whether a point is allowed.
- `polyhedra` builds polyhedra; `sampling`, `moves` and `rounding` work inside them.
- `unused` finds the points that have not been tried.
- `system`, `program` and `propagation` solve what sampling cannot, by linear programming.
- `formulas` evaluates formulas, and `nonlinear` moves points to the rules that are not linear.
- `batch_rules` has the rules that jobs obey together.
- `counting` and `diagnosis` describe a space to the user.
- `sharing` fixes the variables that a whole batch has in common.

Shapes in this package: n points or polyhedra, d columns (`Space.size`), and m linear rules.
"""
