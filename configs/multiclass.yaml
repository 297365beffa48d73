# yaml-language-server: $schema=schema.json
# Several classes, one against one. A trial covers all the pairs. It needs no network.
name: multiclass
datasets:
  - {builtin: iris, positive: none, scale: standard}
  - {builtin: wine, positive: none, scale: standard}
  - {builtin: digits, positive: none, scale: global, samples: 500, kernels: rbf}
  - {builtin: blobs, classes: 5, rows: 400, kernels: rbf}
formulation: [c_svc, nu_svc]
kernels: [linear, rbf]
C: 10
nu: 0.3
solvers: [auto, smo, cvxopt, quadprog, osqp, cvxpy, sklearn]
tolerance: 1e-6
limits: {time: 10}
