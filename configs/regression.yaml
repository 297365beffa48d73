# yaml-language-server: $schema=schema.json
# Regression, in its ε and ν forms, on real and generated data. It needs no network.
name: regression
datasets:
  # The target runs from 25 to 346, and C and epsilon are in its units.
  - {builtin: diabetes, scale: standard, samples: 250, C: 100, epsilon: 10}
  - {builtin: wave, rows: 300, kernels: rbf, epsilon: [0.05, 0.3]}
formulation: [epsilon_svr, nu_svr]
kernels: [linear, rbf]
C: 10
nu: 0.5
solvers: [auto, smo, cvxopt, quadprog, osqp, cvxpy, sklearn]
tolerance: 1e-6
limits: {time: 10}
