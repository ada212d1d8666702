"""Teaches a language model Golf with TRL: first the champion's moves, then GRPO on their values."""

import argparse
from pathlib import Path

import torch
from datasets import load_dataset
from transformers import AutoModelForCausalLM, AutoTokenizer
from trl import GRPOConfig, GRPOTrainer, SFTConfig, SFTTrainer

import golf_agents

REPLY_TOKENS, PROMPTS_AT_ONCE = 8, 16  # Give it more tokens if it is to reason first.


def as_chat(row: dict) -> dict:
    return {
        "prompt": [{"role": "user", "content": row["prompt"]}],
        "completion": [{"role": "assistant", "content": row["completion"].strip()}],
    }


def report(stage: str, model, tokenizer, rounds: int) -> None:
    """Grade the model's most likely replies."""

    def answer(prompts: list[str]) -> list[str]:
        replies = []
        for first in range(0, len(prompts), PROMPTS_AT_ONCE):
            chats = [[{"role": "user", "content": x}] for x in prompts[first:][:PROMPTS_AT_ONCE]]
            inputs = tokenizer.apply_chat_template(
                chats, add_generation_prompt=True, padding=True, return_tensors="pt"
            ).to(model.device)
            tokens = model.eval().generate(
                **inputs, max_new_tokens=REPLY_TOKENS, do_sample=False, use_cache=True
            )
            new = tokens[:, inputs["input_ids"].shape[1] :]
            replies += tokenizer.batch_decode(new, skip_special_tokens=True)
        return replies

    found = golf_agents.grade([golf_agents.from_text(answer)], rounds).agents[0]
    regret = "{:.1f} ({:.1f} to {:.1f})".format(*found.regret)
    print(f"{stage}: regret {regret}, illegal_rate {found.illegal_rate:.2f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a chat model: its name on the hub, or a folder")
    parser.add_argument("--sft-steps", type=int, default=2000)
    parser.add_argument("--grpo-steps", type=int, default=500)
    parser.add_argument("--batch", type=int, default=8, help="replies in a step; at least 2")
    parser.add_argument("--rounds", type=int, default=200, help="in each grade")
    parser.add_argument("--out", type=Path, default=Path("runs/trl"))
    args = parser.parse_args()

    tokenizer = AutoTokenizer.from_pretrained(args.model, padding_side="left")
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    model = AutoModelForCausalLM.from_pretrained(args.model, dtype=torch.float32)
    model.to(torch.accelerator.current_accelerator(check_available=True) or "cpu")
    report("before", model, tokenizer, args.rounds)

    # The same as: golf dataset champion --games N --values --explore 0.1 --out moves.jsonl
    args.out.mkdir(parents=True, exist_ok=True)
    games, file = 1 + args.sft_steps * args.batch // 100, args.out / "moves.jsonl"
    golf_agents.write_dataset(["champion"], games, file, values=True, explore=0.1)
    data = load_dataset("json", data_files=str(file), split="train").map(as_chat)

    shared = {"output_dir": str(args.out), "per_device_train_batch_size": args.batch, "bf16": False}
    shared |= {"activation_checkpointing": False, "save_strategy": "no", "report_to": "none"}
    settings = SFTConfig(**shared, max_steps=args.sft_steps, learning_rate=1e-4, max_length=None)
    SFTTrainer(model, settings, train_dataset=data, processing_class=tokenizer).train()
    report("after supervised training", model, tokenizer, args.rounds)

    # TRL hands `text_reward` the columns `moves` and `regrets` beside the model's completions.
    settings = GRPOConfig(
        **shared,
        max_steps=args.grpo_steps,
        learning_rate=1e-5,
        num_generations=args.batch,
        max_completion_length=REPLY_TOKENS,
    )
    data, reward = data.remove_columns("completion"), golf_agents.text_reward
    trainer = GRPOTrainer(model, reward, settings, train_dataset=data, processing_class=tokenizer)
    trainer.train()
    trainer.save_model(str(args.out / "model"))
    report("after GRPO", model, tokenizer, args.rounds)


if __name__ == "__main__":
    main()
