# yaml-language-server: $schema=schema.json
# The tour: real and generated data, soft and hard margins, and all five SVMs. It needs no network.
# Samples are small, since the general QP solvers take the cube of the rows. scaling.yaml goes larger.
name: sweep
datasets:
  - {builtin: breast_cancer, scale: standard, samples: 200}
  - {builtin: digits, scale: global, samples: 200}
  - {builtin: overlapping, rows: 260, C: [1, 10]}
  - {builtin: moons, rows: 260, kernels: rbf, C: 10}
  - {builtin: separable, rows: 260, C: inf}
  - {builtin: worked_example, kernels: linear, C: inf}
  - {builtin: iris, positive: none, scale: standard, kernels: rbf}
  - {builtin: wine, scale: standard, kernels: rbf, formulation: nu_svc, nu: 0.3}
  - {builtin: diabetes, scale: standard, samples: 100, kernels: rbf, formulation: epsilon_svr, C: 100, epsilon: 10}
  - {builtin: wave, rows: 130, kernels: rbf, formulation: nu_svr}
  - {builtin: outliers, rows: 260, kernels: rbf, formulation: one_class, nu: 0.1}
kernels: [linear, rbf]
C: 1
solvers: [smo, lowrank, gradient, cvxopt, quadprog, osqp, cvxpy, sklearn]
tolerance: 1e-6
limits: {time: 10}
