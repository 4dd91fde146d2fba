"""PennyLane with PyTorch: default.qubit, all points in one broadcast call, backpropagation."""

import pennylane as qml
import torch
from harness import measure, read_problem
from qnode import qnode

problem = read_problem()
torch.set_num_threads(1)
torch.set_default_dtype(getattr(torch, problem["precision"]))

device = qml.device("default.qubit", wires=problem["n_qubits"])
outputs = qnode(problem, device, interface="torch", diff_method="backprop")
parameters = torch.tensor(problem["parameters"], requires_grad=True)
features, targets = torch.tensor(problem["points"]).unbind(1), torch.tensor(problem["targets"])


def step():
    loss = torch.mean((outputs(parameters.unbind(), features) - targets) ** 2)
    return loss.item(), torch.autograd.grad(loss, parameters)[0].numpy()


measure(step, ["pennylane", "torch"])
