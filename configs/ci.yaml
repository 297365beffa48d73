# yaml-language-server: $schema=schema.json
# The check on every pull request:
#
#   svmbench run configs/ci.yaml --against origin/main
name: ci
datasets:
  - {builtin: breast_cancer, scale: standard, samples: 300}
  # Few rows keep the general solvers quick. Many features give the fast ones enough work to time.
  - {builtin: overlapping, rows: 400, features: 4000, kernels: [linear, rbf]}
C: 10
solvers: [smo, auto, cvxopt, quadprog, osqp, sklearn]
tolerance: 1e-4
threads: 1
repeats: 5
limits: {time: 10}
