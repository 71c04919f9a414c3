"""The other end of resident.py for a Python function. Any Python 3 runs it, without docweir."""

import json
import os
import runpy
import sys
import traceback


def main() -> None:
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    function, file = None, ""
    for line in sys.stdin.buffer:
        request = json.loads(line)
        try:
            if function is None:
                file, value = request["file"], None
                sys.path[0] = os.path.dirname(file)
                function = runpy.run_path(file, run_name="script")[request["function"]]
            elif isinstance(value := function(request), str):
                value = json.loads(value)
            answer = json.dumps({"value": value})
        except Exception as error:
            steps = traceback.extract_tb(error.__traceback__)
            lines = [f"line {step.lineno} of " for step in steps if step.filename == file]
            cause = f"{type(error).__name__}: {error}"
            answer = json.dumps({"error": f"{''.join(lines[-1:])}the script: {cause}"})
        print(answer, file=answers, flush=True)


if __name__ == "__main__":
    main()
