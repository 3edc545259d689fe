import pytest


@pytest.mark.parametrize("kind", ["float32", "bfloat16"])
@pytest.mark.parametrize("shape", [(24, 60), (60, 24)])
def test_it_takes_the_steps_of_pytorchs_own(monkeypatch, kind, shape):
    torch = pytest.importorskip("torch")
    from tracker.training import muon

    monkeypatch.setattr(muon, "quickest_type", lambda: getattr(torch, kind))
    start, *gradients = torch.randn(6, *shape, generator=torch.Generator().manual_seed(0))
    ours, theirs = (torch.nn.Parameter(start.clone()) for _ in range(2))
    reference = torch.optim.Muon([theirs], 0.01, weight_decay=0.5, ns_steps=3, adjust_lr_fn="match_rms_adamw")
    for matrix, optimiser in (ours, muon.Muon([ours], 0.01, 0.5)), (theirs, reference):
        for gradient in gradients:
            matrix.grad = gradient.clone()
            optimiser.step()
    assert (ours - theirs).norm() < 0.02 * (theirs - start).norm()
