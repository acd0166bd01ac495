"""Tiny random models, built without a network. Needs only torch and transformers."""

import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers
from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedTokenizerFast

SIZES = {
    "hidden_size": 64,
    "intermediate_size": 128,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 16,
}
FAMILIES = {
    "llama": {},
    "qwen2": {},
    "qwen3": {},
    "granite": {},
    "smollm3": {},
    "mistral": {"sliding_window": None},
    "gemma3_text": {"sliding_window": 32, "tie_word_embeddings": False},
    "gpt2": {},
    "qwen3_5_text": {
        "layer_types": ["linear_attention", "full_attention"],
        "linear_num_key_heads": 2,
        "linear_num_value_heads": 2,
        "linear_key_head_dim": 16,
        "linear_value_head_dim": 16,
    },
}
TEMPLATE = "{% for message in messages %}{{ message.role }}: {{ message.content }}<end>{% endfor %}assistant:"


def build(family):
    """A network and its tokenizer, which has a token for each byte."""
    vocabulary = {piece: n for n, piece in enumerate(["<end>", *sorted(pre_tokenizers.ByteLevel.alphabet())])}
    core = Tokenizer(models.BPE(vocabulary, []))
    core.pre_tokenizer, core.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=core, eos_token="<end>", chat_template=TEMPLATE)
    options = SIZES | FAMILIES[family] | {"bos_token_id": 0, "eos_token_id": 0, "pad_token_id": 0}
    # Large weights, so that the output depends on the whole prompt.
    config = AutoConfig.for_model(
        family, vocab_size=len(vocabulary), max_position_embeddings=8192, initializer_range=0.2, **options
    )
    torch.manual_seed(0)
    return AutoModelForCausalLM.from_config(config, dtype=torch.float32).eval(), tokenizer


def plain_greedy(network, tokenizer, text, tokens):
    """The reply that `generate` gives."""
    prompt = tokenizer.apply_chat_template(
        [{"role": "user", "content": text}], add_generation_prompt=True, return_tensors="pt", return_dict=True
    ).to(network.device)
    output = network.generate(prompt["input_ids"], do_sample=False, max_new_tokens=tokens)
    return tokenizer.decode(output[0, prompt["input_ids"].shape[1] :], skip_special_tokens=True)
