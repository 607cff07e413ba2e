"""The parts of Hamiltonian Monte Carlo that `collapsed` and the joint samplers share."""
