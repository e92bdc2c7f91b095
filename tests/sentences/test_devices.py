"""Choosing a device, against stand-ins for GPUs; and training on a real one, where there is one."""

import subprocess
import sys

import numpy as np
import pytest
import torch
from torch.torch_version import TorchVersion

import latentia
from latentia import LSTM, LatentiaError, LatentiaWarning, SentenceVAE, log_likelihood
from latentia.core.storage import checkpoint, model_file
from latentia.sentences.nn import devices
from latentia.sentences.nn.architecture import Architecture
from latentia.sentences.training import process_group
from latentia.sentences.training.optimizer import Optimizer
from latentia.sentences.training.process_group import ProcessGroup
from latentia.sentences.training.settings import Hyperparameters, LatentConfig
from tests.checkpoints import counting_steps
from tests.conftest import TINY
from tests.core.test_platforms import failing

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")


@pytest.fixture
def two_gpus(monkeypatch):
    current = [0]
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.cuda, "set_device", lambda d: current.append(getattr(d, "index", d)))
    monkeypatch.setattr(
        devices, "_tried", lambda d: torch.device("cuda", current[-1]) if d.index is None else d
    )


def test_mps_is_refused_with_the_reason():
    with pytest.raises(LatentiaError, match=r"MPS.*float64.*cpu"):
        LSTM(device="mps").fit(["a cat", "a dog"])


@pytest.mark.usefixtures("two_gpus")
@pytest.mark.parametrize(
    ("owner", "name", "value", "cause"),
    [
        (torch, "__version__", TorchVersion("2.9.1+cu128"), "needs PyTorch 2.11 or later"),
        (devices, "_tried", failing(RuntimeError("no kernel image\nis")), r"\(no kernel image\)"),
        (devices, "_tried", failing(RuntimeError("CUDA error: out of memory")), "is out of memory"),
    ],
    ids=["old PyTorch", "old GPU", "full GPU"],
)
def test_a_gpu_that_cannot_be_used_says_why(monkeypatch, owner, name, value, cause):
    assert devices.choose(None) == torch.device("cuda:0")
    monkeypatch.setattr(owner, name, value)
    with pytest.raises(LatentiaError, match=cause):
        devices.choose("cuda")
    with pytest.warns(LatentiaWarning, match=f"{cause}.*runs on the CPU"):
        assert devices.choose(None) == torch.device("cpu")


def test_a_gpu_without_tensor_cores_trains_in_float32(monkeypatch):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda d: [(6, 1), (7, 0)][d.index])
    gains = [devices.gains_from_float16(torch.device(d)) for d in ("cpu", "cuda:0", "cuda:1")]
    assert gains == [False, False, True]


@pytest.mark.usefixtures("two_gpus")
def test_more_processes_than_gpus_take_turns(monkeypatch):
    def device(rank, name=None):
        monkeypatch.setenv("LOCAL_RANK", str(rank))
        return str(process_group._own_device(name))

    assert list(map(device, range(3))) == ["cuda:0", "cuda:1", "cuda:0"]
    assert (device(1, "cuda:0"), device(1, "cpu")) == ("cuda:0", "cpu")


@pytest.mark.parametrize(
    ("gpus", "has_nccl", "backend"),
    [("ab", True, "nccl"), ("aa", True, None), (["a", None], True, None), ("ab", False, None)],
)
def test_nccl_is_used_only_with_a_gpu_each(monkeypatch, gpus, has_nccl, backend):
    answers = iter([list(gpus), [has_nccl] * 2])
    monkeypatch.setattr(ProcessGroup, "gather", lambda self, value: next(answers))
    monkeypatch.setattr(torch.distributed, "new_group", lambda backend: backend)
    assert process_group._with_nccl(ProcessGroup(0, 2), torch.device("cpu")).for_tensors == backend


@needs_cuda
def test_mixed_precision_gives_the_gradient_of_float32(monkeypatch):
    def gradient(mixed):
        monkeypatch.setattr(devices, "gains_from_float16", lambda device: mixed)
        rng, device = np.random.default_rng(0), devices.choose("cuda")
        config = Hyperparameters(32, 0.3, 0.01, 16, LatentConfig(4, 2, True, False, 0.02, 0, 0.2))
        with devices.using(device, None, 0):
            shape = Architecture(300, 32, 4, (100, 200))
            learner = Optimizer(shape, config, np.ones(300), device, ProcessGroup())
            learner.differentiate(rng.integers(300, size=(16, 9)), rng.integers(1, 10, 16), 1, 0.01)
        parts = [each.grad.ravel() for each in learner.network.parameters()]
        return torch.cat(parts) / learner._scaler.get_scale()

    half, full = gradient(True), gradient(False)
    assert 1e-6 < float((half - full).norm() / full.norm()) < 1e-2


@needs_cuda
@pytest.mark.parametrize(("first", "then"), [("cuda", "cpu"), ("cpu", "cuda"), ("cuda", "cuda")])
def test_a_fit_resumes_on_another_device(first, then, sentences, monkeypatch, tmp_path):
    monkeypatch.setattr(checkpoint.Checkpoint, "save_if_due", checkpoint.Checkpoint.save)
    model, path = SentenceVAE(1, free_bits=1.0, **TINY), tmp_path / "checkpoint"
    with counting_steps(kill_after=60), pytest.raises(SystemExit):
        model.set_params(device=first).fit(sentences, checkpoint=path)
    assert bool(model_file.read(path).state["scaler"]) == (first == "cuda")
    with counting_steps() as steps_left:
        model.set_params(device=then).fit(sentences, checkpoint=path, resume=True)
    resumed = log_likelihood(model, sentences).perplexity
    with counting_steps() as all_steps:
        model.fit(sentences)
    assert len(steps_left) < len(all_steps) - 50
    assert resumed == pytest.approx(log_likelihood(model, sentences).perplexity, rel=0.05)


@needs_cuda
def test_torchrun_gives_the_model_of_one_process_however_many_share_the_gpus(
    write, sentences, port, tmp_path
):
    fit = ["fit", "vae", write("a.txt", "\n".join(sentences)), "--hidden-size", 8, "--epochs", 4]
    launch = [sys.executable, "-m", "torch.distributed.run", "--master-addr", "127.0.0.1"]
    histories, n_gpus = [], torch.cuda.device_count()
    for size in sorted({1, n_gpus, n_gpus + 1}):
        options = "--master-port", port, "--nproc-per-node", size, "-m", "latentia"
        arguments = map(str, [*launch, *options, *fit, "-o", tmp_path / "m"])
        done = subprocess.run(list(arguments), capture_output=True, text=True, timeout=200)
        assert done.returncode == 0, done.stderr
        assert ("(cuda:0)" in done.stderr, "they share" in done.stderr) == (True, size > n_gpus)
        histories.append(latentia.load(tmp_path / "m").history_[-1])
    for history in histories[1:]:
        for name in ("valid_perplexity", "training_objective"):
            assert history[name] == pytest.approx(histories[0][name], rel=1e-2)
