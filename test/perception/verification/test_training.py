"""Training of the classifier that verifies candidates."""

import numpy as np
import pytest

from hmm_imitation.perception.verification import network
from hmm_imitation.training.verifier import procedure
from hmm_imitation.training.verifier.annotations import Annotation, label_body
from hmm_imitation.training.verifier.composites import add_composites
from hmm_imitation.training.verifier.fitting import compute_loss_gradient
from hmm_imitation.training.verifier.samples import Samples
from hmm_imitation.world.errors import InputError


def test_gradient_matches_finite_differences():
    rng = np.random.default_rng(0)
    parameters = rng.normal(0, 0.1, network.PARAMETER_COUNT).astype(np.float32)
    features = rng.normal(0, 1, 3 * 3 * network.PATCH_SIZE_PX**2).astype(np.float32)
    labels = np.arange(3, dtype=np.int32)
    _, gradient = compute_loss_gradient(parameters, features, labels)
    for layer_index, (layer_gradient, _) in enumerate(network.iter_layers(gradient)):
        step, norm = np.zeros_like(parameters), np.linalg.norm(layer_gradient)
        list(network.iter_layers(step))[layer_index][0][:] = 1e-3 * layer_gradient / norm
        high, low = (
            compute_loss_gradient(parameters + sign * step, features, labels)[0] for sign in (1, -1)
        )
        assert (high - low) / 2e-3 == pytest.approx(norm, rel=0.03)


def test_inference_agrees_with_training_loss():
    rng = np.random.default_rng(0)
    parameters = rng.normal(0, 0.1, network.PARAMETER_COUNT).astype(np.float32)
    patches = rng.integers(256, size=(3, *[network.PATCH_SIZE_PX] * 2, 3), dtype=np.uint8)
    transforms = rng.uniform(0, 0.002, (3, 3, 3)).astype(np.float32)
    features, labels = network.encode_patches(patches, transforms), np.arange(3, dtype=np.int32)
    expected_loss, _ = compute_loss_gradient(parameters, features, labels)
    probabilities = network.classify_patches(parameters, patches, transforms)
    assert -np.log(probabilities.diagonal()).mean() == pytest.approx(expected_loss, rel=1e-4)


def test_saved_networks_classify_their_training_samples(tmp_path):
    sample_pair = procedure.collect_rendered_samples(1)
    procedure.save_networks(procedure.train_networks([sample_pair], (300, 100)), tmp_path / "w.npz")
    networks = network.load_networks(tmp_path / "w.npz")
    for parameters, (patches, transforms, labels) in zip(networks, sample_pair, strict=True):
        predictions = network.classify_patches(parameters, patches, transforms).argmax(axis=1)
        assert np.mean(predictions == labels) > 0.8


def test_composites_show_figures_on_backgrounds_and_keep_masked_pixels():
    patches = np.full((200, 24, 24, 3), (60, 140, 50), np.uint8)
    patches[:, :2] = 0
    transforms = np.tile(np.eye(3, dtype=np.float32) * 0.55 / 140, (200, 1, 1))
    samples = Samples(patches, transforms, np.full(200, network.BACKGROUND, np.int32))
    composites, _, labels = (a[200:] for a in add_composites(samples, np.random.default_rng(0)))
    is_drawn = np.abs(composites.astype(int) - patches[0]).max(axis=3) > 20
    assert set(labels) == {network.PERSON, network.ROBOT}
    assert not composites[:, :2].any()
    assert is_drawn.sum(axis=(1, 2)).min() > 15
    for label, is_tapered in ((network.PERSON, False), (network.ROBOT, True)):
        widths = is_drawn[labels == label].sum(axis=2).mean(axis=0)
        assert (widths[6] < 0.5 * widths[18]) == is_tapered


def test_robot_that_touches_person_is_labelled_as_person():
    robot, person = Annotation("robot", 2.0, 0.0, 0.11), Annotation("person", 2.0, 0.2, 0.1)
    assert label_body([robot], 2.0, 0.08) == network.ROBOT
    assert label_body([robot, person], 2.0, 0.08) == network.PERSON
    assert label_body([robot, person], 2.0, -1.0) == network.BACKGROUND


def test_directory_without_annotations_is_reported_by_name(tmp_path):
    with pytest.raises(InputError, match=f"{tmp_path}: no robot is annotated"):
        procedure.collect_match_samples(tmp_path)
