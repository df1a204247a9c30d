// Written by spk-snap init --hooks. It runs `spk-snap hook` at each prompt, around each tool that can change
// files, and at the end of each turn. Where spk-snap is not installed, it does nothing.
import { spawn } from "node:child_process"

const TOOLS = ["bash", "edit", "write", "patch", "apply_patch", "multiedit"]

const ask = (fields) =>
  new Promise((resolve) => {
    const child = spawn("spk-snap", ["hook", "--agent", "opencode"], { stdio: ["pipe", "pipe", "ignore"] })
    const pieces = []
    child.on("error", () => resolve(""))
    child.stdin.on("error", () => {})
    child.stdout.on("data", (piece) => pieces.push(piece))
    child.on("close", () => resolve(Buffer.concat(pieces).toString()))
    child.stdin.end(JSON.stringify(fields))
  })

export const SpkSnap = async ({ client, directory }) => {
  // A plugin that throws would fail the tool.
  const tell = async (event, session, more) => {
    try {
      const answer = JSON.parse((await ask({ hook_event_name: event, cwd: directory, session, ...more })) || "{}")
      if (answer.user) await client.tui.showToast({ body: { message: answer.user, variant: "warning", duration: 30000 } })
      return answer.model
    } catch {
      return undefined
    }
  }
  return {
    "chat.message": async ({ sessionID }) => void (await tell("chat.message", sessionID)),
    "tool.execute.before": async ({ tool, sessionID, callID }, output) => {
      if (TOOLS.includes(tool)) await tell("tool.execute.before", sessionID, { call: callID, args: output?.args })
    },
    "tool.execute.after": async ({ tool, sessionID, callID, args }, output) => {
      if (!TOOLS.includes(tool)) return
      const more = { call: callID, args, exit: output?.metadata?.exit }
      const news = await tell("tool.execute.after", sessionID, more)
      if (news) output.output += `\n\n${news}`
    },
    event: async ({ event }) => {
      if (event.type === "session.idle") await tell("session.idle", event.properties.sessionID)
    },
  }
}
