// The other end of resident.py.
import groovy.json.JsonOutput
import groovy.json.JsonSlurperClassic
import java.util.concurrent.LinkedBlockingQueue
import org.codehaus.groovy.runtime.InvokerHelper

def answers = new PrintStream(new FileOutputStream(FileDescriptor.out), true, 'UTF-8')
System.setOut(System.err)

// In a thread of its own, so that the end of the input also ends a script that loops.
def requests = new LinkedBlockingQueue()
Thread.startDaemon {
    System.in.eachLine('UTF-8') { requests.put(it) }
    Runtime.runtime.halt(0)
}

def shell = new GroovyShell()
def script, harness
while (true) {
    def request = requests.take()
    try {
        def state = new JsonSlurperClassic().parseText(request)
        def value = null
        if (script == null) {
            script = shell.parse(state.source, 'UserScript.groovy').class
            harness = shell.evaluate(state.harness)
        } else {
            value = harness(state) { InvokerHelper.createScript(script, new Binding(it)).run() }
        }
        answers.println(JsonOutput.toJson([value: value]))
    } catch (Throwable error) {
        def frame = error.stackTrace.find { it.fileName == 'UserScript.groovy' && it.lineNumber > 0 }
        def place = frame ? "line ${frame.lineNumber} of " : ''
        def cause = "${error.class.simpleName}: ${error.message}".readLines().take(2).join(' ')
        answers.println(JsonOutput.toJson([error: "${place}the script: ${cause}".toString()]))
    }
}
